import { BOOLEAN, NUMBER, oneOf, STRING, type Parameter, type ParameterType } from '../tool/parameters.ts';
import type { Completer } from './completion.ts';

type Scalars = { string: string; number: number; boolean: boolean };

/** One argument of a prompt. Clients send text, which is read as this type. */
export type PromptArgument<Ctx = never> =
  | keyof Scalars
  | {
      type?: keyof Scalars;
      enum?: readonly string[];
      description?: string;
      optional?: boolean;
      /** Offers values as the user types. An enum does so by itself. */
      complete?: Completer<Ctx>;
    };

export type PromptArguments<Ctx = never> = Record<string, PromptArgument<Ctx>>;

type ValueOf<Argument> = Argument extends keyof Scalars
  ? Scalars[Argument]
  : Argument extends { enum: readonly (infer Value)[] }
    ? Value
    : Argument extends { type: infer Type extends keyof Scalars }
      ? Scalars[Type]
      : string;

/** What a prompt's handler gets for these arguments. */
export type ValuesOf<Declared> = {
  [Name in keyof Declared]: ValueOf<Declared[Name]> | (Declared[Name] extends { optional: true } ? undefined : never);
};

const toBoolean = (text: unknown): unknown => ({ true: true, false: false })[String(text).trim().toLowerCase()];

const FROM_TEXT: Record<keyof Scalars, ParameterType> = {
  string: STRING,
  number: { ...NUMBER, accepts: (text) => String(text).trim() !== '' && Number.isFinite(Number(text)), parse: Number },
  boolean: { ...BOOLEAN, accepts: (text) => typeof toBoolean(text) === 'boolean', parse: toBoolean },
};

export function toParameters(declared: PromptArguments): (Parameter & { complete: Completer<never> | undefined })[] {
  return Object.entries(declared).map(([name, argument]) => {
    const options: Exclude<PromptArgument, string> = typeof argument === 'string' ? { type: argument } : argument;
    const { type = 'string', enum: values, description, optional, complete } = options;
    if (!Object.hasOwn(FROM_TEXT, type))
      throw new TypeError(`The argument "${name}" must be a string, number, boolean or enum.`);
    return {
      name,
      description,
      required: !optional,
      type: values ? oneOf(values) : FROM_TEXT[type],
      complete:
        complete ??
        (values && ((typed) => values.filter((value) => value.toLowerCase().startsWith(typed.toLowerCase())))),
    };
  });
}
