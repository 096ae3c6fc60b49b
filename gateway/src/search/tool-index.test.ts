import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createCatalog } from '../catalog.ts';
import { createFinder } from './finder.ts';
import { MAX_TERMS, ToolIndex } from './tool-index.ts';

function catalogFrom(listings) {
  const tools = Object.entries(listings).map(([name, listing]) => ({
    id: name,
    listing: { name, inputSchema: {}, ...(typeof listing === 'string' ? { description: listing } : listing) },
  }));
  return createCatalog({ tools });
}

function finish(steps) {
  for (;;) {
    const { done, value } = steps.next();
    if (done) return value;
  }
}

function search(tools, query, among = tools) {
  return finish(new ToolIndex(tools).search(query, new Set(among))).map(({ name }) => name);
}

const { tool: TOOLS } = catalogFrom({
  listHTTPRoutes: '',
  github_star: '',
  voidInvoice: 'Voids an invoice',
  users_delete: 'Deletes a user',
  users_get: { description: 'Gets a user', annotations: { readOnlyHint: true } },
  titled: { annotations: { title: 'Weather forecast' } },
  shaped: { inputSchema: { properties: { zip_code: { description: 'Of the warehouse' }, odd: null } } },
  ja_send: '顧客に請求書をメールで送信します',
  ja_book: '会議室を予約します',
  zh: '查询订单的物流状态',
  ko: '청구서를 조회합니다',
  th: 'ค้นหาเอกสารในระบบ',
  ru: 'Показывает счета клиента',
  de: 'Listet offene Rechnungen auf',
  fr: 'Crée une réunion',
}).lists;

test.each([
  ['voided invoices', 'voidInvoice'],
  ['GitHub', 'github_star'],
  ['routes', 'listHTTPRoutes'],
  ['remove a person', 'users_delete'],
  ['who is this user?', 'users_get'],
  ['WEATHER', 'titled'],
  ['zip', 'shaped'],
  ['warehouse', 'shaped'],
  ['請求書を送りたい', 'ja_send'],
  ['ﾒｰﾙ', 'ja_send'],
  ['会議室の予約', 'ja_book'],
  ['我的订单在哪里', 'zh'],
  ['청구서 조회', 'ko'],
  ['เอกสาร', 'th'],
  ['СЧЁТ', 'ru'],
  ['Rechnung', 'de'],
  ['reunion', 'fr'],
])('"%s" finds %s first', (query, name) => {
  expect(search(TOOLS, query)[0]).toBe(name);
});

test.each(['zebra', 'the', '*', '__proto__', 'constructor', '\ud800'])('%j finds nothing', (query) => {
  expect(search(TOOLS, query)).toEqual([]);
});

test('a hint leads from a kind of product to its name, and not back', () => {
  const { tool: tools } = catalogFrom({ hubspot_list: '', crm_list: '' }).lists;
  expect(search(tools, 'crm')).toEqual(['crm_list', 'hubspot_list']);
  expect(search(tools, 'hubspot')).toEqual(['hubspot_list']);
});

test('a word of one tool lifts the others of its group that match, and adds none that do not', () => {
  const { tool: tools } = catalogFrom({ b_delete: '', c_delete: '', c_list: 'Recipes', c_ping: '' }).lists;
  expect(search(tools, 'delete a recipe').filter((name) => name !== 'c_list')).toEqual(['c_delete', 'b_delete']);
});

test('hidden tools change neither what is found nor its order', async () => {
  const word = fc.constantFrom('delete', 'remove', 'user', 'invoice', 'invoicing', 'merger', 'rid', 'acme', '請求');
  const text = fc.array(word, { maxLength: 8 }).map((words) => words.join(' '));
  const entries = fc.array(fc.tuple(text, fc.boolean(), fc.constantFrom('a', 'b', 'c')), {
    maxLength: 20,
    size: 'max',
  });
  await fc.assert(
    fc.property(entries, text, (drawn, query) => {
      const all = catalogFrom(
        Object.fromEntries(drawn.map(([description, , group], at) => [`${group}_t${at}`, description])),
      ).lists.tool;
      const visible = all.filter((_, at) => drawn[at][1]);
      expect(search(all, query, visible)).toEqual(search(visible, query));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('an index of words that never repeat stops growing, and still knows every name', () => {
  let count = 0;
  const novel = () => Array.from({ length: 150 }, () => `${(count++).toString(36)}q`).join(' ');
  const listings = Object.fromEntries(Array.from({ length: 1500 }, (_, at) => [`tool_${at}`, novel()]));
  const { tool: tools } = catalogFrom({ ...listings, last_one: '' }).lists;
  const index = new ToolIndex(tools);
  expect(finish(index.search('last', new Set(tools)))[0].name).toBe('last_one');
  expect(count).toBeGreaterThan(3 * MAX_TERMS);
  expect(index.bytes).toBeLessThan(64e6);
});

const large = catalogFrom(Object.fromEntries(Array.from({ length: 1000 }, (_, at) => [`t${at}`, 'Sends a report'])));
const findIn = (find, id, catalog) => find({ id, tenantId: id, catalog }, 'report', catalog.lists.tool);

test("another tenant's search does not wait for an index to be built", async () => {
  const find = createFinder({ log: console, now: Date.now });
  const ended = [];
  await Promise.all([
    findIn(find, 'large', large).then(() => ended.push('large')),
    findIn(find, 'small', catalogFrom({ report: '' })).then(() => ended.push('small')),
  ]);
  expect(ended).toEqual(['small', 'large']);
});

test('a search that takes too long is given up, and the next ones go on with its index', async () => {
  let nowMs = 0;
  // Each step takes 25 ms by this clock, so one search has time for 800 of them.
  const find = createFinder({ log: console, now: () => (nowMs += 25) });
  await expect(findIn(find, 'large', large)).rejects.toMatchObject({ code: 'unavailable' });
  expect(await findIn(find, 'large', large)).toHaveLength(1000);
});
