// Usage: node examples/approval.js FOLDER OLD NEW
// Renames a symbol, once you have seen the change and agreed to it.

import { createInterface } from 'node:readline/promises';
import { createAgentTools } from '@makaio/tools-filesystem';

async function approve({ files }) {
  for (const { action, path, patch } of files) console.log(patch ?? `${action} ${path}`);
  const prompt = createInterface({ input: process.stdin, output: process.stdout });
  const answer = await prompt.question('Apply this? [y/N] ');
  prompt.close();
  return answer === 'y';
}

const [folder, pattern, replacement] = process.argv.slice(2);
const agent = await createAgentTools({ directories: [folder], approve });
const { content } = await agent.call('replace_in_files', { pattern, replacement, whole_word: true });
console.log(content[0].text);
