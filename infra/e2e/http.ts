export interface Answer {
  status: number;
  headers: Headers;
  text: string;
  /** The parsed text, when it is JSON. */
  body: ReturnType<JSON['parse']>;
}

export interface Sending {
  token?: string;
  /** Sent as JSON, unless it is already text. */
  body?: unknown;
  headers?: Record<string, string>;
}

export async function send(method: string, url: string, { token, body, headers }: Sending = {}): Promise<Answer> {
  const response = await fetch(url, {
    method,
    redirect: 'manual',
    headers: {
      ...(body !== undefined && { 'content-type': 'application/json' }),
      ...(token && { authorization: `Bearer ${token}` }),
      ...headers,
    },
    body: typeof body === 'string' || body === undefined ? body : JSON.stringify(body),
  });
  const text = await response.text();
  const isJson = text !== '' && response.headers.get('content-type')?.startsWith('application/json');
  return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
}

/** The body of a successful answer. */
export function bodyOf({ status, text, body }: Answer): Answer['body'] {
  if (status >= 300) throw new Error(`HTTP ${status}: ${text}`);
  return body;
}
