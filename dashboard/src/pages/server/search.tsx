import { useState, type ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { Effect, useOffer, type Tool } from '../../parts/offer.tsx';
import { useCan, useServer } from '../../shell/scope.ts';
import { Checkbox, Input, TextArea } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Table } from '../../ui/table.tsx';
import { Named } from '../../ui/text.tsx';
import { runTool } from './playground/run.ts';

const SEARCH_TOOL = 'search_tools';

function Trial({ tools }: { tools: Tool[] }): ReactNode {
  const { id: serverId } = useServer();
  const [found, setFound] = useState<Tool[]>();
  async function search(query: string): Promise<Tool[]> {
    setFound(undefined);
    const { result, refusal } = await runTool(serverId, { name: SEARCH_TOOL, arguments: { query } });
    const text = result?.content?.[0]?.text;
    if (!text || result.isError) throw new Error(refusal ?? text);
    const answer: { tools: { name: string }[] } = JSON.parse(text);
    return answer.tools.flatMap(({ name }) => tools.filter(({ listing }) => listing.name === name));
  }
  // Here the name is a real tool's, which a trial must not run.
  if (tools.some(({ id, listing }) => id === SEARCH_TOOL || listing.name === SEARCH_TOOL)) return null;
  return (
    <>
      <Card title="Try a search" description="It runs as you, and finds only what you may call.">
        <Form submit="Search" onSubmit={(values) => search(values.text('query'))} onDone={setFound}>
          <Input name="query" label="What an agent wants to do" placeholder="refund a payment" maxLength={500} />
        </Form>
      </Card>
      <div aria-live="polite">
        {found && (
          <Table
            label="Tools found"
            rows={found}
            columns={{
              Tool: ({ listing }) => <Named name={listing.name}>{listing.description}</Named>,
              Effect: (tool) => <Effect tool={tool} />,
            }}
            empty={<Empty title="Nothing found" text="No tool that you may call has any of these words." />}
          />
        )}
      </div>
    </>
  );
}

function Settings({ count }: { count: number }): ReactNode {
  const { id: serverId, toolSearch, pinnedTools } = useServer();
  return (
    <Card
      title="Tool search"
      description={`A long list fills an agent's context. This server has ${count === 1 ? 'one tool' : `${count} tools`}.`}
    >
      <Form
        submit="Save"
        readOnly={!useCan('admin')}
        saved={[toolSearch, pinnedTools]}
        onSubmit={(values) =>
          call('PATCH /servers/{serverId}', {
            serverId,
            body: { toolSearch: values.checked('toolSearch'), pinnedTools: values.list('pinnedTools') ?? [] },
          })
        }
      >
        <Checkbox
          name="toolSearch"
          label="List a search tool in place of every tool"
          hint="Grants, limits, approvals and the audit log still see the real tool."
          defaultChecked={toolSearch}
        />
        <TextArea
          name="pinnedTools"
          label="Pinned tools"
          optional
          hint="These stay in the list. Names or patterns, such as billing.get_*"
          defaultValue={pinnedTools.join('\n')}
        />
      </Form>
    </Card>
  );
}

export function ToolSearch(): ReactNode {
  const { toolSearch } = useServer();
  return (
    <Loaded query={useOffer()}>
      {({ tools }) => (
        <>
          <Settings count={tools.length} />
          {tools.length === 0 && (
            <Empty title="No tools to search" text="They can be found once the server offers some." />
          )}
          {toolSearch && <Trial tools={tools} />}
        </>
      )}
    </Loaded>
  );
}
