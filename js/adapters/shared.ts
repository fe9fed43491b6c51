import { failure } from '../agent/failure.js';
import type { AgentResult, AgentTools } from '../index.js';

export const textOf = ({ content }: AgentResult): string =>
  content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');

/** Applies hunks to one file. Neither a path nor a hunk may bring in a header, and with it another file. */
export function updateFile(
  agent: AgentTools,
  path: string,
  hunks: string,
  moveTo?: string | null,
  signal?: AbortSignal,
): Promise<AgentResult> {
  if (
    /[\r\n]/.test(`${path}${moveTo}`) ||
    /^\s?\*\*\* (?:Add|Update|Delete|Move) /m.test(hunks.replace(/^ .*/gm, ''))
  ) {
    return Promise.resolve(
      failure('A change is to one file, so it cannot hold a file header or a line break in its path.'),
    );
  }
  const lines = [
    '*** Begin Patch',
    `*** Update File: ${path}`,
    moveTo && `*** Move to: ${moveTo}`,
    hunks.replace(/\n$/, ''),
    '*** End Patch',
  ];
  return agent.call('apply_patch', { patch: lines.filter(Boolean).join('\n') }, { signal });
}
