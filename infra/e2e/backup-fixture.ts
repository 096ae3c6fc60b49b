// Writes this release's backup into fixtures/backups/, with the throwaway key and tokens that open it.
// Run `node infra/e2e/backup-fixture.ts` after a build, once for each release. Those of earlier releases stay.
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { deployVault, KEPT_BACKUPS, masterKeyOf, SECRET_DIGEST } from './backups.ts';
import { runFusegate } from './command.ts';
import { addPerson, PASSWORD } from './people.ts';
import { startStack } from './stack.ts';
import { compose } from './virtual-servers.ts';

await using stack = await startStack({ stores: null });
const vault = await deployVault(stack);
const { tenantId } = vault;
const company = await compose(stack, { tenantId }, { team: vault });
const { email } = await addPerson(stack, tenantId, 'admin');
const calls = [
  { server: { id: vault.id, token: vault.token }, tool: 'vault_digest', answer: SECRET_DIGEST },
  { server: { id: company.id, token: company.token }, tool: 'team_vault_digest', answer: SECRET_DIGEST },
];
await vault.call('vault_note', { n: 1 });
const events = (await stack.events(tenantId)).length;

const name = join(KEPT_BACKUPS, manifest.version);
await mkdir(KEPT_BACKUPS, { recursive: true });
await rm(`${name}.backup`, { force: true });
const { code, stderr } = await runFusegate(['backup', `${name}.backup`], stack.env);
if (code !== 0) throw new Error(stderr);
const facts = { masterKey: await masterKeyOf(stack), tenantId, person: { email, password: PASSWORD }, calls, events };
await writeFile(`${name}.json`, `${JSON.stringify(facts, null, 2)}\n`);
