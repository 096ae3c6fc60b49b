import type { LucideIcon } from 'lucide-react';
import type { ComponentType, ReactNode } from 'react';
import { Link, Redirect, Route, Switch, useLocation } from 'wouter';
import { Page } from '../ui/layout.tsx';
import { Empty } from '../ui/states.tsx';
import type { Server } from './scope.ts';
import { Badge } from '../ui/text.tsx';

export interface PageEntry {
  /** One with a parameter, such as `calls/:callId`, is reached by links and has no place in the navigation. */
  path: string;
  title: string;
  icon?: LucideIcon;
  /** Of a server's tab: the kinds of server that have it, unless all do. */
  kinds?: Server['kind'][];
  page: ComponentType;
}

interface Placed {
  base: string;
  pages: PageEntry[];
}

export function NotFound(): ReactNode {
  return (
    <Page title="Page not found">
      <Empty title="Nothing is at this address" text="The link may be mistyped, or what it led to may be gone.">
        <Link className="button" href="/">
          Go to the start
        </Link>
      </Empty>
    </Page>
  );
}

/** `waiting` says, by path, how many things on a page wait for someone. */
export function PageLinks({
  base,
  pages,
  waiting,
}: Placed & { waiting?: Record<string, number | undefined> }): ReactNode {
  const [location] = useLocation();
  return pages
    .filter(({ path }) => !path.includes(':'))
    .map(({ path, title, icon: Icon }) => {
      const href = `${base}/${path}`;
      return (
        <Link key={path} href={href} aria-current={`${location}/`.startsWith(`${href}/`) ? 'page' : undefined}>
          {Icon && <Icon />}
          {title}
          {Boolean(waiting?.[path]) && (
            <Badge tone="warning">
              {waiting?.[path]}
              <span className="unseen"> waiting</span>
            </Badge>
          )}
        </Link>
      );
    });
}

/** Shows the page that the URL names. The bare `base` leads to the first. */
export function PageRoutes({ base, pages, owner }: Placed & { owner: string }): ReactNode {
  const [location] = useLocation();
  return (
    <Switch>
      {pages.map(({ path, title, page: Shown }) => (
        <Route key={path} path={`${base}/${path}`}>
          <title>{`${title} · ${owner} · Fusegate`}</title>
          <Shown key={location} />
        </Route>
      ))}
      <Route path={base}>
        <Redirect replace to={`${base}/${pages[0]?.path}`} />
      </Route>
      <Route component={NotFound} />
    </Switch>
  );
}
