import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { NothingDeployed } from '../../parts/deployment.tsx';
import { Effect, useOffer, type Offer, type Tool } from '../../parts/offer.tsx';
import { useServer } from '../../shell/scope.ts';
import { serverPath } from '../../shell/urls.ts';
import { Json } from '../../ui/code.tsx';
import { Dialog, Opener } from '../../ui/dialog.tsx';
import { TextFilter, useFilter } from '../../ui/filters.tsx';
import { Section } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Table } from '../../ui/table.tsx';
import { Chips, Named } from '../../ui/text.tsx';

interface Entry {
  id: string;
  listing: { description?: string };
}

const MAX_ROWS = 200;

function EntryName({ id, listing }: Entry): ReactNode {
  return <Named name={id}>{listing.description}</Named>;
}

function ToolActions({ tool }: { tool: Tool }): ReactNode {
  const definition = (
    <Dialog title={tool.id} description="Its entry in the list that agents read.">
      <Json label="definition" value={tool.listing} />
    </Dialog>
  );
  return (
    <>
      <Opener look="plain" dialog={definition}>
        Definition
      </Opener>
      <Link className="button plain" href={serverPath(useServer(), `playground?tool=${tool.id}`)}>
        Try
      </Link>
    </>
  );
}

function Lists({ offer }: { offer: Offer }): ReactNode {
  const [search] = useFilter('search');
  const matches = ({ id, listing }: Entry): boolean =>
    `${id} ${listing.description ?? ''}`.toLowerCase().includes(search.trim().toLowerCase());
  const tools = offer.tools.filter(matches);
  const prompts = offer.prompts.filter(matches);
  const resources = [...offer.resources, ...offer.resourceTemplates].filter(matches);
  return (
    <>
      <Section title="Tools" description="What agents can call." actions={<TextFilter name="search" label="Search" />}>
        <Table
          label="Tools"
          rows={tools.slice(0, MAX_ROWS)}
          columns={{ Tool: EntryName, Effect: (tool) => <Effect tool={tool} /> }}
          actions={(tool) => <ToolActions tool={tool} />}
          empty={<Empty title="No tools" text={search ? 'None matches the search.' : 'The connector declares none.'} />}
        />
        {tools.length > MAX_ROWS && <small>Search to find the other {tools.length - MAX_ROWS}.</small>}
      </Section>
      {prompts.length > 0 && (
        <Section title="Prompts">
          <Table
            label="Prompts"
            rows={prompts}
            columns={{
              Prompt: EntryName,
              Arguments: ({ listing }) => <Chips values={listing.arguments?.map(({ name }) => name)} none="None" />,
            }}
          />
        </Section>
      )}
      {resources.length > 0 && (
        <Section title="Resources">
          <Table
            label="Resources"
            rows={resources}
            columns={{
              Resource: EntryName,
              URI: ({ listing }) => <code>{'uri' in listing ? listing.uri : listing.uriTemplate}</code>,
            }}
          />
        </Section>
      )}
    </>
  );
}

export function Tools(): ReactNode {
  return (
    <Loaded query={useOffer()}>{(offer) => (offer.connector ? <Lists offer={offer} /> : <NothingDeployed />)}</Loaded>
  );
}
