// Usage: AI_GATEWAY_API_KEY=... node examples/ai-sdk.js FOLDER MODEL TASK

import { createAgentTools } from '@makaio/tools-filesystem';
import { aiSdkTools } from '@makaio/tools-filesystem/ai-sdk';
import { generateText, stepCountIs } from 'ai';

const [folder, model, prompt] = process.argv.slice(2);
const agent = await createAgentTools({ directories: [folder] });
const { text } = await generateText({ model, prompt, tools: aiSdkTools(agent), stopWhen: stepCountIs(30) });
console.log(text);
