// It is only compiled, to hold each adapter to the types of its SDK.

import Anthropic from '@anthropic-ai/sdk';
import { createAgentTools } from '@makaio/tools-filesystem';
import { aiSdkTools } from '@makaio/tools-filesystem/ai-sdk';
import { anthropicTools, textEditor } from '@makaio/tools-filesystem/anthropic';
import { applyPatchEditor, openAiTools } from '@makaio/tools-filesystem/openai';
import { Agent, applyPatchTool } from '@openai/agents-core';
import { generateText } from 'ai';

const agent = await createAgentTools({ directories: ['.'] });
await generateText({ model: 'any', prompt: '', tools: aiSdkTools(agent) });
new Anthropic().beta.messages.toolRunner({
  model: 'any',
  max_tokens: 1,
  messages: [],
  tools: [...anthropicTools(agent), textEditor(agent)],
});
new Agent({ name: 'coder', tools: [...openAiTools(agent), applyPatchTool({ editor: applyPatchEditor(agent) })] });
// @ts-expect-error: An adapter whose own import had failed would take anything.
aiSdkTools({});
