// Usage: node examples/worktrees.js REPOSITORY STATE_FOLDER
// Three agents work apart, each in a checkout of its own. Their work ends up in REPOSITORY as three new files.

import { filesystemToolset, openWorkspace, openWorktrees } from '@makaio/tools-filesystem';

const [repository, stateRoot] = process.argv.slice(2);
const worktrees = await openWorktrees(stateRoot);
const source = await openWorkspace(repository, { stateRoot });

// 1. Give each agent a checkout, and a workspace on it.
const agents = await Promise.all(
  ['docs', 'tests', 'types'].map(async (name) => {
    const binding = await worktrees.create(repository);
    return { name, binding, workspace: await openWorkspace(binding.directory, { stateRoot, binding }) };
  }),
);

// 2. Show the first one's files live.
const watch = await agents[0].workspace.watch('', { recursive: true });

// 3. Let them work. The context confines every tool to that agent's checkout.
for (const { name, workspace } of agents) {
  const input = { path: `plan-${name}.md`, content: `# Plan for the ${name}\n` };
  const result = await filesystemToolset.tools.write_file.execute(input, workspace.context);
  if (!result.success) throw new Error(result.error.message);
}
for await (const event of watch) {
  console.log('seen:', event.paths.join());
  break;
}

// 4. Take each one's work back as a patch, then remove its checkout.
for (const { binding, workspace } of agents) {
  await workspace.close();
  const { patch, files, digest } = await worktrees.capture(binding);
  await source.applyPatch(patch);
  await worktrees.remove(binding, { capturedDigest: digest });
  console.log('applied:', files.map(({ path }) => path).join());
}
await source.close();
