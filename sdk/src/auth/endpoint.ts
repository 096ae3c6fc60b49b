/** Keys and tokens travel over TLS, except to this machine. */
export function parseEndpoint(address: string): URL {
  const url = new URL(address);
  const isLoopback = ['localhost', '127.0.0.1', '[::1]'].includes(url.hostname);
  if (url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback)) return url;
  throw new TypeError(`${url.protocol}//${url.host} is not safe for keys or tokens. Use https.`);
}
