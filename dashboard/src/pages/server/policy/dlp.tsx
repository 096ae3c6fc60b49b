import { useState, type ReactNode } from 'react';
import { useCan, useServer } from '../../../shell/scope.ts';
import { Confirm, FormDialog, Opener } from '../../../ui/dialog.tsx';
import { Input, Select } from '../../../ui/fields.tsx';
import { formatCode } from '../../../ui/format.ts';
import { Section } from '../../../ui/layout.tsx';
import { Empty } from '../../../ui/states.tsx';
import { Table } from '../../../ui/table.tsx';
import { Badge, Named } from '../../../ui/text.tsx';
import type { Values } from '../../../ui/values.ts';
import { changePolicy, without, type Policy } from './change.ts';

type Rule = Policy['dlp'][number];

const DETECTORS = ['keys', 'card', 'email', 'phone', 'ssn', 'iban'] as const;
const DETECTOR_NAMES = {
  keys: 'API keys and private keys',
  card: 'Card numbers',
  email: 'Email addresses',
  phone: 'Phone numbers',
  ssn: 'US social security numbers',
  iban: 'IBANs',
};
const ACTIONS = ['redact', 'block', 'report'] as const;
const ACTION_TONES = { redact: 'accent', block: 'danger', report: 'neutral' } as const;
const SIDES = ['results', 'arguments'] as const;

function nameOf(rule: Rule): string {
  return 'detector' in rule ? DETECTOR_NAMES[rule.detector] : rule.name;
}

function readRule(values: Values): Rule {
  const on = SIDES.filter((side) => [side, 'both'].includes(values.text('on')));
  const common = { action: values.choice('action', ACTIONS), on };
  if (values.text('detector') !== 'pattern') return { ...common, detector: values.choice('detector', DETECTORS) };
  return { ...common, name: values.text('name'), pattern: values.exact('pattern') };
}

function AddRule(): ReactNode {
  const { id } = useServer();
  const [detector, setDetector] = useState('card');
  return (
    <FormDialog
      title="Add a DLP rule"
      submit="Add"
      done="Rule added"
      onSubmit={(values) => changePolicy(id, ({ dlp }) => ({ dlp: [...dlp, readRule(values)] }))}
    >
      <Select
        name="detector"
        label="Look for"
        options={[...Object.entries(DETECTOR_NAMES), ['pattern', 'A pattern of my own']]}
        value={detector}
        onChange={({ target }) => setDetector(target.value)}
      />
      {detector === 'pattern' && (
        <div className="pair">
          <Input name="name" label="Name" placeholder="employee_id" />
          <Input name="pattern" label="Pattern (RE2)" placeholder="EMP-\d{6}" />
        </div>
      )}
      <div className="pair">
        <Select name="on" label="In" options={[...SIDES, 'both']} />
        <Select name="action" label="Then" options={ACTIONS} />
      </div>
    </FormDialog>
  );
}

export function Dlp({ policy }: { policy: Policy }): ReactNode {
  const { id } = useServer();
  const canManage = useCan('admin');
  return (
    <Section
      title="Data loss prevention"
      description="What must not pass between the agent and the connector. Each finding is audited."
      actions={canManage && <Opener dialog={<AddRule />}>Add rule</Opener>}
    >
      <Table
        label="DLP rules"
        rows={policy.dlp}
        columns={{
          'Looks for': (rule) => <Named name={nameOf(rule)}>{'pattern' in rule && <code>{rule.pattern}</code>}</Named>,
          In: ({ on }) => formatCode(on.join(' and ')),
          Action: ({ action }) => <Badge tone={ACTION_TONES[action]}>{formatCode(action)}</Badge>,
        }}
        actions={
          canManage &&
          ((rule) => (
            <Confirm
              verb="Remove"
              title={`Stop looking for ${nameOf(rule)}?`}
              action={() => changePolicy(id, ({ dlp }) => ({ dlp: without(dlp, rule) }))}
              done="Rule removed"
            />
          ))
        }
        empty={
          <Empty title="No rules" text="Add one to redact or block card numbers, keys or a pattern of your own." />
        }
      />
    </Section>
  );
}
