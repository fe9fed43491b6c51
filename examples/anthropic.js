// Usage: ANTHROPIC_API_KEY=... node examples/anthropic.js FOLDER MODEL TASK

import Anthropic from '@anthropic-ai/sdk';
import { createAgentTools } from '@makaio/tools-filesystem';
import { anthropicTools } from '@makaio/tools-filesystem/anthropic';

const [folder, model, task] = process.argv.slice(2);
const tools = anthropicTools(await createAgentTools({ directories: [folder] }));
const messages = [{ role: 'user', content: task }];
const { content } = await new Anthropic().beta.messages.toolRunner({ model, max_tokens: 4096, tools, messages });
console.log(content.at(-1).text);
