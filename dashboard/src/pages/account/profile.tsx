import type { ReactNode } from 'react';
import { encode } from 'uqr';
import { call } from '../../api/client.ts';
import { useProviders } from '../../parts/lookups.ts';
import { useMe } from '../../shell/scope.ts';
import { Code } from '../../ui/code.tsx';
import { FormDialog, openDialog, Opener } from '../../ui/dialog.tsx';
import { Input } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { Badge } from '../../ui/text.tsx';

const PASSWORD = <Input name="password" label="Current password" type="password" autoComplete="current-password" />;
const CODE = <Input name="code" label="Code from the app" inputMode="numeric" autoComplete="one-time-code" />;

function QrCode({ text }: { text: string }): ReactNode {
  const { size, data } = encode(text, { border: 4 });
  const squares = data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : '')));
  return (
    <svg className="qr" viewBox={`0 0 ${size} ${size}`} shapeRendering="crispEdges">
      <title>QR code for an authenticator app</title>
      <path d={squares.join('')} />
    </svg>
  );
}

function confirmTwoStep({ uri, secret }: { uri: string; secret: string }): void {
  openDialog(
    <FormDialog
      title="Scan this with your authenticator app"
      description="Or type the key into it."
      submit="Turn on"
      done="Two-step verification is on"
      onSubmit={(values) => call('POST /me/totp/confirm', { body: { code: values.text('code') } })}
    >
      <QrCode text={uri} />
      <Code label="key">{secret}</Code>
      {CODE}
    </FormDialog>,
  );
}

function TwoStep(): ReactNode {
  const { hasTotp } = useMe();
  const dialog = hasTotp ? (
    <FormDialog
      title="Turn two-step verification off"
      submit="Turn off"
      danger
      done="Two-step verification is off"
      onSubmit={(values) =>
        call('POST /me/totp/remove', { body: { password: values.exact('password'), code: values.text('code') } })
      }
    >
      {PASSWORD}
      {CODE}
    </FormDialog>
  ) : (
    <FormDialog
      title="Set up two-step verification"
      submit="Continue"
      onSubmit={(values) => call('POST /me/totp', { body: { password: values.exact('password') } })}
      onDone={confirmTwoStep}
    >
      {PASSWORD}
    </FormDialog>
  );
  return (
    <Card
      title={<>Two-step verification {hasTotp && <Badge tone="good">On</Badge>}</>}
      description="Signing in with your password also takes a code from an authenticator app."
      actions={<Opener dialog={dialog}>{hasTotp ? 'Turn off' : 'Set up'}</Opener>}
    />
  );
}

function Password(): ReactNode {
  const dialog = (
    <FormDialog
      title="Change your password"
      submit="Change"
      done="Password changed"
      onSubmit={(values) =>
        call('PUT /me/password', { body: { password: values.exact('password'), newPassword: values.exact('new') } })
      }
    >
      {PASSWORD}
      <Input name="new" label="New password" type="password" autoComplete="new-password" />
    </FormDialog>
  );
  return (
    <Card
      title="Password"
      description="Changing it signs out your other browsers."
      actions={<Opener dialog={dialog}>Change password</Opener>}
    />
  );
}

function Provider({ providerId, name }: { providerId: string; name: string }): ReactNode {
  const { linkedProviderIds, hasPassword } = useMe();
  if (linkedProviderIds.includes(providerId)) return <Card title={name} description="You can sign in through it." />;
  const dialog = (
    <FormDialog
      title={`Link ${name}`}
      submit="Continue"
      onSubmit={(values) => {
        const body = { providerId, password: values.exact('password'), next: '/app/account/profile' };
        return call('POST /me/providers', { body });
      }}
      onDone={({ url }) => location.assign(url)}
    >
      {PASSWORD}
    </FormDialog>
  );
  return (
    hasPassword && (
      <Card title={name} description="Link it to sign in through it." actions={<Opener dialog={dialog}>Link</Opener>} />
    )
  );
}

export function Profile(): ReactNode {
  const { name, email, hasPassword } = useMe();
  return (
    <Page title="Account" description={email}>
      <Card title="Profile">
        <Form submit="Save" onSubmit={(values) => call('PATCH /me', { body: { name: values.text('name') } })}>
          <Input name="name" label="Name" defaultValue={name} autoComplete="name" />
        </Form>
      </Card>
      {hasPassword && <Password />}
      {hasPassword && <TwoStep />}
      {useProviders().options.map(([id, title]) => (
        <Provider key={id} providerId={id} name={title} />
      ))}
    </Page>
  );
}
