import { URL, URLSearchParams } from 'whatwg-url';
import { nameInterfaces } from '../interfaces.ts';

nameInterfaces({ URL, URLSearchParams });

export { URL, URLSearchParams };
