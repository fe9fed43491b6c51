// Usage: npm install --no-save @openai/agents; OPENAI_API_KEY=... node examples/openai.js FOLDER MODEL TASK

import { createAgentTools } from '@makaio/tools-filesystem';
import { openAiTools } from '@makaio/tools-filesystem/openai';
import { Agent, run } from '@openai/agents';

const [folder, model, task] = process.argv.slice(2);
const tools = openAiTools(await createAgentTools({ directories: [folder] }));
const { finalOutput } = await run(new Agent({ name: 'coder', model, tools }), task, { maxTurns: 30 });
console.log(finalOutput);
