import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import Anthropic from '@anthropic-ai/sdk';
import { createAgentTools } from '@makaio/tools-filesystem';
import { aiSdkTools } from '@makaio/tools-filesystem/ai-sdk';
import { anthropicTools, textEditor } from '@makaio/tools-filesystem/anthropic';
import { applyPatchEditor, openAiTools } from '@makaio/tools-filesystem/openai';
import { Agent, applyDiff, Runner } from '@openai/agents-core';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents-core/testing';
import { generateText, stepCountIs } from 'ai';
import { MockLanguageModelV4 } from 'ai/test';
import { IMAGES } from './support/images.js';
import { random } from './support/random.js';
import { sandbox, snapshot } from './support/sandbox.js';

const SCRIPT = [
  ['grep_files', { pattern: 'port', glob: null }],
  ['read_page', { path: 'app.py' }],
  ['read_image', { path: 'logo.png' }],
  ['edit_file', { path: 'app.py', old_string: '80', new_string: '8080' }],
  ['read_page', { path: '.env' }],
];

async function project(t) {
  const box = sandbox(t, { 'app.py': 'port = 80\n', 'logo.png': IMAGES['image/png'], '.env': 'TOKEN' });
  return { box, agent: await createAgentTools({ directories: [box.root] }) };
}

/** `sent` is all that the model was sent in its last turn. */
function assertScriptRan(box, sent) {
  const text = JSON.stringify(sent);
  for (const part of ['app.py\\n1:port = 80', '1\\tport = 80', IMAGES['image/png'].toString('base64'), 'Access denied'])
    assert.ok(text.includes(part), `${part} is not in ${text}`);
  assert.deepEqual([box.read('app.py'), text.includes('TOKEN')], ['port = 8080\n', false]);
}

test('the AI SDK runs a loop', async (t) => {
  const { box, agent } = await project(t);
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const turn = (unified, content) => ({ content: [content], finishReason: { unified }, usage, warnings: [] });
  const calls = SCRIPT.map(([toolName, input], at) =>
    turn('tool-calls', { type: 'tool-call', toolCallId: `${at}`, toolName, input: JSON.stringify(input) }),
  );
  const turns = [...calls, turn('stop', { type: 'text', text: 'Done.' })];
  const model = new MockLanguageModelV4({ doGenerate: async () => turns.shift() });
  await generateText({ model, tools: aiSdkTools(agent), prompt: 'Go.', stopWhen: stepCountIs(9) });
  const { prompt, tools } = model.doGenerateCalls.at(-1);
  assertScriptRan(box, prompt);
  assert.deepEqual([tools[0].inputSchema.required, prompt.at(-1).content[0].output.type], [['path'], 'error-text']);
});

test('the OpenAI Agents SDK runs a loop', async (t) => {
  const { box, agent } = await project(t);
  const calls = SCRIPT.map(([name, input], at) => [functionCall(name, input, { callId: `${at}` })]);
  const model = new ScriptedModel([...calls, [assistantMessage('Done.')]]);
  await new Runner({ tracingDisabled: true }).run(
    new Agent({ name: 'coder', model, tools: openAiTools(agent) }),
    'Go.',
  );
  assertScriptRan(box, model.lastCall.request.input);
  assert.match(JSON.stringify(model.lastCall.request.input), /"input_image"/);
});

test("the Anthropic SDK's runner runs a loop, with our tools and with the editor", async (t) => {
  const { box, agent } = await project(t);
  const editing = [
    { command: 'create', path: 'd/new', file_text: 'b\n' },
    { command: 'insert', path: 'd/new', insert_line: 0, insert_text: 'a\n' },
    { command: 'insert', path: 'd/new', insert_line: 2, insert_text: 'c\nd' },
    { command: 'str_replace', path: 'd/new', old_str: 'd', new_str: 'D' },
    { command: 'view', path: 'd/new', view_range: [2, 3] },
    { command: 'view', path: 'd' },
  ];
  const script = [...SCRIPT, ...editing.map((input) => ['str_replace_based_edit_tool', input])];
  const messages = [];
  const server = createServer(async (request, response) => {
    messages.push((await json(request)).messages.at(-1));
    const [name, input] = script.shift() ?? [];
    const content = [
      name ? { type: 'tool_use', id: `${script.length}`, name, input } : { type: 'text', text: 'Done.' },
    ];
    response.setHeader('content-type', 'application/json');
    response.end(
      JSON.stringify({ role: 'assistant', content, stop_reason: name ? 'tool_use' : 'end_turn', usage: {} }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const client = new Anthropic({ apiKey: 'none', baseURL: `http://127.0.0.1:${server.address().port}` });
  const tools = [...anthropicTools(agent), textEditor(agent)];
  await client.beta.messages.toolRunner({
    model: 'mock',
    max_tokens: 9,
    tools,
    messages: [{ role: 'user', content: 'Go.' }],
  });
  assertScriptRan(box, messages);
  const results = messages.flatMap(({ content }) => content).filter(({ type }) => type === 'tool_result');
  assert.deepEqual(
    results.flatMap(({ is_error }, at) => (is_error ? [at] : [])),
    [4],
  );
  assert.deepEqual([box.read('d/new'), results.at(-1).content[0].text.replace('\\', '/')], ['a\nb\nc\nD\n', 'd/new']);
  assert.match(results.at(-2).content[0].text, /^2\tb\n3\tc\n\[/);
});

test("the patch editor gives what the SDK's applyDiff does, unless a hunk is ambiguous", async (t) => {
  const [dice, box] = [random(8), sandbox(t)];
  const editor = applyPatchEditor(await createAgentTools({ directories: [box.root] }));
  let applied = 0;
  for (let round = 0; round < 300; round++) {
    const lines = Array.from({ length: 12 }, () => `${dice.pick(['', '  '])}line${dice.below(9)}`);
    const hunk = (start) => ['@@', ` ${lines[start]}`, `-${lines[start + 1]}`, ...dice.many(2, (at) => `+new${at}`)];
    const [text, diff] = [`${lines.join('\n')}\n`, [...hunk(dice.below(4)), ...hunk(6 + dice.below(4))].join('\n')];
    fs.writeFileSync(box.path('f'), text);
    const { status, output } = await editor.updateFile({ path: 'f', diff });
    if (status === 'failed') assert.match(output, /was found \d+ times/);
    else assert.equal(box.read('f'), applyDiff(text, diff), `${applied++}`);
  }
  assert.ok(applied > 250, `${applied}`);
  await editor.createFile({ path: 'd/g', diff: '+a\n+b\n' });
  await editor.updateFile({ path: 'd/g', diff: '-a\n+A', moveTo: 'h' });
  assert.equal((await editor.updateFile({ path: 'h', diff: '-A\n+a\n*** Delete File: f' })).status, 'failed');
  assert.equal((await editor.deleteFile({ path: 'f' })).status, 'completed');
  assert.deepEqual(snapshot(box.root, { folders: false }), { h: applyDiff('', '+A\n+b\n', 'create') });
});

test("each adapter has its SDK's types", () => {
  const at = (path) => fileURLToPath(new URL(path, import.meta.url));
  const flags = '--strict --noEmit --skipLibCheck --module nodenext --target es2023'.split(' ');
  const { status, stdout } = spawnSync(
    process.execPath,
    [at('../node_modules/typescript/bin/tsc'), ...flags, at('support/sdk-types.ts')],
    { encoding: 'utf8' },
  );
  assert.equal(status, 0, stdout);
});

test("an editor takes the SDK's end marker, and no misnamed text for a deletion", async (t) => {
  const box = sandbox(t, { f: 'old\n' });
  const agent = await createAgentTools({ directories: [box.root] });
  await applyPatchEditor(agent).updateFile({ path: 'f', diff: '@@\n-old\n+new\n*** End Patch\n' });
  await applyPatchEditor(agent).createFile({ path: 'g', diff: '+made\n*** End Patch' });
  const misnamed = { command: 'str_replace', path: 'f', old_str: 'new', new_string: 'newer' };
  await assert.rejects(textEditor(agent).run(misnamed), /new_str, not in new_string/);
  assert.deepEqual([box.read('f'), box.read('g')], ['new\n', 'made']);
});
