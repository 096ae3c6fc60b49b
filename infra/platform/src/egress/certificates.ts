import { X509Certificate } from 'node:crypto';

/** The certificates in a PEM text, and nothing else of it. Throws on a bad one, which TLS would skip in silence. */
export function splitCertificates(pem: string): string[] {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g);
  if (!blocks) throw new Error('it holds no certificate');
  return blocks.map((block) => new X509Certificate(block.replace(/\r\n?/g, '\n')).toString());
}
