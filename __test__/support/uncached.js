import { filesystemToolset } from '@makaio/tools-filesystem';

process.on('message', async ([name, input, context]) =>
  process.send(await filesystemToolset.tools[name].execute(input, context)),
);
