#!/bin/sh
# Puts the two programs that Debian lacks under the folder $1. Needs npm and micromamba.
set -eu

CLAUDE_CODE=2.1.358
TTYD=1.7.7

case "$(uname -m)" in
x86_64) processor=x64 ;;
aarch64) processor=arm64 ;;
*) echo "Claude Code has no build for $(uname -m)." >&2 && exit 1 ;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$1/usr/local/bin" "$1/usr/share/doc/claude-code"

# It is one program file, so the image needs no Node.js.
package=@anthropic-ai/claude-code-linux-$processor
npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$work" "$package@$CLAUDE_CODE"
install -m 755 "$work/node_modules/$package/claude" "$1/usr/local/bin/"
install -m 644 "$work/node_modules/$package/LICENSE.md" "$1/usr/share/doc/claude-code/"

micromamba create -qy --always-copy -c conda-forge -p "$1/opt/ttyd" --relocate-prefix /opt/ttyd "ttyd=$TTYD"
ln -s /opt/ttyd/bin/ttyd "$1/usr/local/bin/"
