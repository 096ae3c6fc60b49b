import { expect, test } from 'vitest';
import { withTools } from './bundles.ts';
import { startServices } from './services.ts';
import { startStack, TEST_STORES } from './stack.ts';

const patiently = { timeout: 60_000, interval: 50 };

// It stops its stores, so it has its own.
test.runIf(TEST_STORES)(
  'no crash under load loses or repeats the event of an answered call',
  { timeout: 300_000 },
  async () => {
    await using cleanup = new AsyncDisposableStack();
    const services = cleanup.adopt(await startServices(), (own) => own.stop());
    await using stack = await startStack({ stores: services, env: { FUSEGATE_ROLES: 'gateway,control-plane' } });
    const startSealer = () => stack.addNode({ FUSEGATE_ROLES: 'jobs' });
    let sealer = await startSealer();
    const server = await stack.deploy(withTools(`f.mutation('work').handle(() => 'done')`));

    const answered = [];
    let isLoading = true;
    const load = Array.from({ length: 24 }, async () => {
      while (isLoading) {
        const answer = await server.rpc('tools/call', { name: 'work' }).catch(() => {});
        if (answer?.body?.result?.content[0].text === 'done') answered.push(answer.headers.get('fusegate-call-id'));
      }
    });
    cleanup.defer(() => void (isLoading = false));
    const sealedSize = async () => (await stack.api('GET', `/tenants/${server.tenantId}/audit`)).body.size ?? 0;
    const answerMore = () => expect.poll(() => answered.length, patiently).toBeGreaterThan(answered.length + 200);
    const restart = (service, signal, meanwhile) => async () => {
      await service.stop(signal);
      await meanwhile?.();
      await service.start();
    };

    for (const crash of [
      async () => {
        await sealer.stop('SIGKILL');
        sealer = await startSealer();
      },
      () => stack.restart('SIGKILL'),
      restart(services.redis, 'SIGKILL'),
      restart(services.redis, 'SIGTERM'),
      // An immediate shutdown, which recovers as from a crash. Calls are answered all the while.
      restart(services.postgres, 'SIGQUIT', answerMore),
      restart(services.postgres, 'SIGINT'),
    ]) {
      await answerMore();
      await crash();
      await answerMore();
      // Each call has two events, and only the sealer can have sealed them.
      await expect.poll(sealedSize, patiently).toBeGreaterThan(2 * answered.length);
    }
    isLoading = false;
    await Promise.all(load);

    const events = await stack.events(server.tenantId);
    expect(events.filter(({ seq }, index) => seq !== index + 1)).toEqual([]);
    expect(new Set(events.map(({ id }) => id)).size).toBe(events.length);
    const calls = events.filter(({ type }) => type === 'tool.call');
    const recorded = Map.groupBy(calls, ({ callId }) => callId);
    expect(answered.filter((callId) => recorded.get(callId)?.length !== 1)).toEqual([]);
    const { total } = (await stack.api('GET', `/tenants/${server.tenantId}/usage`)).body;
    expect(total.calls - total.refusals).toBe(calls.filter(({ refused }) => !refused).length);
  },
);
