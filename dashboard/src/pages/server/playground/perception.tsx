import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useServer } from '../../../shell/scope.ts';
import { serverPath } from '../../../shell/urls.ts';
import { Code, Json } from '../../../ui/code.tsx';
import { formatBytes, formatCount, formatMs } from '../../../ui/format.ts';
import { Card, Notice } from '../../../ui/layout.tsx';
import { Badge } from '../../../ui/text.tsx';
import type { Block, Run } from './run.ts';

const LAYERS = new Map([
  ['domain_rules', 'Rules'],
  ['llm_directives', 'Directives'],
  ['ui_passthrough', 'UI block'],
  ['action_suggestions', 'Suggestions'],
  ['cache_invalidation', 'Cache invalidation'],
]);
const BYTES_PER_TOKEN = 4;

interface Layer {
  title: string;
  text: string;
  /** As it was sent, tags included. */
  bytes: number;
}

function toLayer(block: Block, plainTitle: string): Layer {
  const sent = block.text ?? JSON.stringify(block);
  const { size: bytes } = new Blob([sent]);
  if (block.text === undefined) return { title: `Content: ${block.type}`, text: sent.slice(0, 2000), bytes };
  const [, tag = '', type] = /^<(\w+)(?: type="(\w+)")?.*>\n/.exec(sent) ?? [];
  const title = LAYERS.get(tag);
  if (!title) return { title: plainTitle, text: sent, bytes };
  const text = sent.slice(sent.indexOf('\n') + 1, sent.lastIndexOf('\n'));
  return { title: type ? `${title}: ${type}` : title, text, bytes };
}

/** Everything is shown as the text that it is. A UI block is not drawn: the connector is not trusted with this page. */
export function Perception({ run: { result, refusal, callId, durationMs } }: { run: Run }): ReactNode {
  const server = useServer();
  const layers = result?.content?.map((block) => toLayer(block, result.isError ? 'Error' : 'Data')) ?? [];
  const bytes = layers.reduce((sum, layer) => sum + layer.bytes, 0);
  const tokens = formatCount(Math.ceil(bytes / BYTES_PER_TOKEN), 'token');
  const description = (
    <span className="row">
      {result && !result.isError ? (
        <Badge tone="good">Ok</Badge>
      ) : (
        <Badge tone="danger">{result ? 'Error' : 'Refused'}</Badge>
      )}
      {formatMs(durationMs)} {result && `· ${formatBytes(bytes)} · about ${tokens}`}
      {callId && <Link href={serverPath(server, `calls/${callId}`)}>Inspect this call</Link>}
    </span>
  );
  return (
    <Card title="What the agent perceives" description={description}>
      {refusal && <Notice tone="danger">{refusal}</Notice>}
      {layers.map(({ title, text, bytes: size }, index) => (
        <div key={index} className="stack tight">
          <div className="row spread">
            <h3>{title}</h3>
            <small>{formatBytes(size)}</small>
          </div>
          <Code label={title} scrolls>
            {text}
          </Code>
        </div>
      ))}
      {result && (
        <details>
          <summary>The whole result, as JSON</summary>
          <Json label="result" value={result} />
        </details>
      )}
    </Card>
  );
}
