"""A git repository that a test makes."""

import subprocess

from tests.support.needs import need

_SETTINGS = "user.name=test", "user.email=test@example.invalid", "protocol.file.allow=always"


def git(folder, *arguments):
    settings = (word for setting in _SETTINGS for word in ("-c", setting))
    done = subprocess.run([need("git"), *settings, *arguments], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def write(folder, files):
    """A file that starts like a script is executable."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)


def commit(folder, files):
    write(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message", "change")
    return git(folder, "rev-parse", "HEAD")
