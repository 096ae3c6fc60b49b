// Which parts of an upstream's address are masked in what it sends back.
import type { Address } from './stored.ts';

const CREDENTIAL_NAME = /auth|key|token|secret|pass|pwd|pin$|code$|cred|sig|session|sid$/i;
/** Words and numbers, as in `issues`, `us-east-1` or `2024-01-01`. Results are full of these. */
const SETTING = /^(?=.{0,12}$)(?:(?:[A-Za-z]+|v?\d{1,4})(?:[ ,._-]|$))*$/;

type Field = [name: string, value: string];

/** As they were written, and decoded. */
function fieldsOf(pairs: string[]): Field[] {
  return pairs.flatMap((pair): Field[] => {
    const [name = '', ...rest] = pair.trim().split('=');
    const value = rest.length > 0 ? rest.join('=') : name;
    return [
      [name, value],
      [name, new URLSearchParams(`value=${value}`).get('value') ?? value],
    ];
  });
}

/** An upstream may repeat a header without its scheme, or only what it found inside. */
function partsOf([name, value]: Field): Field[] {
  if (name === 'cookie') return fieldsOf(value.split(';'));
  const [, scheme, credential] = /^(\w+) +(\S+)$/.exec(value) ?? [];
  if (!credential) return [];
  if (scheme?.toLowerCase() !== 'basic') return [[name, credential]];
  const pair = Buffer.from(credential, 'base64').toString();
  const [user = '', ...password] = pair.split(':');
  return [
    [name, credential],
    [name, password.join(':')],
    ['user', user],
  ];
}

export function secretsOf({ url, headers }: Address): string[] {
  const given = Object.entries(headers);
  const fields = [...given, ...given.flatMap(partsOf), ...fieldsOf(new URL(url).search.slice(1).split('&'))];
  const secret = fields.filter(([name, value]) => CREDENTIAL_NAME.test(name) || !SETTING.test(value));
  return [...new Set(secret.map(([, value]) => value))];
}
