import { ToolError } from '../response/tool-error.ts';

const FIX_ARGUMENTS = 'Nothing was changed. Correct the arguments and call again.';

/** Another tenant's row must look exactly like a missing one, so both get this error. */
export function missingParent(): ToolError {
  return new ToolError('RELATED_NOT_FOUND', 'An id in the arguments refers to a record that does not exist.').suggest(
    'Nothing was changed. List the related records to find a valid id.',
  );
}

/** Turns what PostgreSQL refuses for the arguments' sake into an error that the agent can act on. */
export function explain(error: unknown, { deleting = false } = {}): unknown {
  if (!(error instanceof Error) || error instanceof ToolError) return error;
  const state = /\(SQLSTATE (\w{5})\)$/.exec(error.message)?.[1] ?? ('code' in error ? String(error.code) : '');
  if (state === '23503' && !deleting) return missingParent();
  if (state === '23503' || state === '23001') {
    return new ToolError('IN_USE', 'Other records still refer to this one.').suggest(
      'Nothing was changed. Delete or move those records first.',
    );
  }
  if (state === '23505') return new ToolError('ALREADY_EXISTS', error.message).suggest(FIX_ARGUMENTS);
  // Class 22 is a value that does not fit its column, and class 23 a broken constraint.
  return /^2[23]/.test(state) ? new ToolError('INVALID_ARGUMENT', error.message).suggest(FIX_ARGUMENTS) : error;
}
