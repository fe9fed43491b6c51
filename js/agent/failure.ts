// It stands alone because the adapters are bundled apart, and must not bring in the addon.

import type { AgentResult } from './answers.js';

export const failure = (text: string): AgentResult => ({ content: [{ type: 'text', text }], isError: true });
