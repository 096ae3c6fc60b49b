// One dialog at a time, kept above the pages: a token that is shown once must outlive the row or button that led to it.
import { Fragment, use, useEffect, useId, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { ServerContext, TenantContext } from '../shell/scope.ts';
import { Code } from './code.tsx';
import { Form, type FormProps } from './form.tsx';
import { Notice, Warnings } from './layout.tsx';
import { toast } from './toast.tsx';

let openings = 0;
let setShown: ((dialog: ReactNode) => void) | undefined;

export function openDialog(dialog: ReactNode): void {
  // A new key, so that a dialog which follows another keeps nothing of it.
  setShown?.(<Fragment key={++openings}>{dialog}</Fragment>);
}

function closeDialog(): void {
  setShown?.(null);
}

export function Dialogs(): ReactNode {
  const [dialog, setDialog] = useState<ReactNode>(null);
  const [location] = useLocation();
  useEffect(() => {
    setShown = setDialog;
    return closeDialog;
  }, [location]);
  return dialog;
}

interface DialogProps {
  title: string;
  description?: ReactNode;
  children?: ReactNode;
}

function Modal({ title, description, children }: DialogProps): ReactNode {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    // Closing it, and not merely removing it, gives the focus back to what opened it.
    return () => dialog?.close();
  }, []);
  return (
    <dialog ref={element} aria-labelledby={id} onCancel={closeDialog}>
      <div className="stack">
        <div className="heading">
          <div>
            <h2 id={id}>{title}</h2>
            {description && <p>{description}</p>}
          </div>
        </div>
        {children}
      </div>
    </dialog>
  );
}

export function Dialog({ children, ...heading }: DialogProps): ReactNode {
  return (
    <Modal {...heading}>
      {children}
      <div className="buttons">
        <button type="button" className="button primary" onClick={closeDialog}>
          Done
        </button>
      </div>
    </Modal>
  );
}

function warningsOf(result: unknown): string[] {
  const has = typeof result === 'object' && result !== null && 'warnings' in result;
  return has && Array.isArray(result.warnings) ? result.warnings : [];
}

interface Finishing<Result> {
  /** Said once it has worked, with any warnings that the API gave. */
  done?: string | ((result: Result) => string);
  onDone?: (result: Result) => void;
}

export function FormDialog<Result>(props: DialogProps & FormProps<Result> & Finishing<Result>): ReactNode {
  const { title, description, done: said, onDone, ...form } = props;
  function finish(result: Result): void {
    const done = typeof said === 'function' ? said(result) : said;
    const warnings = warningsOf(result);
    closeDialog();
    if (done && warnings.length > 0) {
      openDialog(
        <Dialog title={done}>
          <Warnings warnings={warnings} />
        </Dialog>,
      );
    } else if (done) toast(done);
    onDone?.(result);
  }
  const cancel = (
    <button type="button" className="button" onClick={closeDialog}>
      Cancel
    </button>
  );
  return (
    <Modal title={title} description={description}>
      <Form {...form} secondary={cancel} onDone={finish} />
    </Modal>
  );
}

/** Shows a token or link that the API gives only once. */
export function reveal(what: string, value: string, more?: ReactNode): void {
  openDialog(
    <Dialog title={`Copy the ${what}`}>
      <Code label={what}>{value}</Code>
      <Notice tone="accent">It is shown only this once.</Notice>
      {more}
    </Dialog>,
  );
}

interface OpenerProps {
  dialog: ReactNode;
  look?: 'primary' | 'plain' | 'danger' | 'plain danger';
  children: ReactNode;
}

export function Opener({ dialog, look, children }: OpenerProps): ReactNode {
  // The dialog is drawn outside this page, and takes the page's tenant and server with it.
  const [tenant, server] = [use(TenantContext), use(ServerContext)];
  const scoped = (
    <TenantContext value={tenant}>
      <ServerContext value={server}>{dialog}</ServerContext>
    </TenantContext>
  );
  return (
    <button type="button" className={`button ${look ?? ''}`} aria-haspopup="dialog" onClick={() => openDialog(scoped)}>
      {children}
    </button>
  );
}

interface ConfirmProps<Result> extends DialogProps, Finishing<Result> {
  verb: string;
  action: () => Promise<Result>;
  look?: OpenerProps['look'];
}

/** A button that asks before it acts. By default it suits a row, and something that cannot be undone. */
export function Confirm<Result>({ verb, action, look = 'plain danger', ...dialog }: ConfirmProps<Result>): ReactNode {
  const danger = look.includes('danger');
  return (
    <Opener look={look} dialog={<FormDialog {...dialog} submit={verb} danger={danger} onSubmit={action} />}>
      {verb}
    </Opener>
  );
}
