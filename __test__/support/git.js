import { execFileSync } from 'node:child_process';
import { devNull } from 'node:os';

// The package reads these too, so both it and git see only the configuration that a test sets.
Object.assign(process.env, { GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1', XDG_CONFIG_HOME: devNull });

const SETTINGS = ['user.name=test', 'user.email=test@example.com', 'init.defaultBranch=main', 'protocol.file.allow=always', 'gc.auto=0', 'maintenance.auto=false'];

/** Returns a function that runs git in `cwd`. A last argument that is an object holds options for the process. */
export function gitIn(cwd) {
  return (...args) => {
    const { mayFail, ...options } = typeof args.at(-1) === 'object' ? args.pop() : {};
    const all = [...SETTINGS.flatMap((setting) => ['-c', setting]), ...args];
    try {
      return execFileSync('git', all, { cwd, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 30, ...options });
    } catch (error) {
      if (mayFail) return error.stdout;
      throw error;
    }
  };
}

/** Makes `cwd` a repository with everything in it committed. */
export function committed(cwd, ...initFlags) {
  const git = gitIn(cwd);
  git('init', '-q', ...initFlags);
  git('add', '-A');
  git('commit', '-q', '--allow-empty', '-m', 'First');
  return git;
}
