// Installs the package from a tarball, and from the committed source as a git dependency.

import fs from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { checkConsumer, temporaryFolder } from './consumer.js';
import { npm, repository } from './run.js';

const packed = temporaryFolder();
npm(['pack', '--loglevel=error', '--pack-destination', packed]);
checkConsumer([join(packed, fs.readdirSync(packed)[0])]);

// Sharing the build folder spares compiling every dependency again.
checkConsumer([`git+${pathToFileURL(repository)}`], { CARGO_TARGET_DIR: join(repository, 'target'), ...process.env });
console.log('The package installs from a tarball and from git.');
