# Copies the checkout's files, with uncommitted work but nothing built, to a new folder.
# Usage: sh scripts/lib/copy-checkout.sh FOLDER, from the top of the checkout.
# shellcheck shell=sh
set -eu
files=$(git -c core.quotePath=false ls-files --cached --others --exclude-standard)
mkdir "$1"
echo "$files" | while IFS= read -r file; do
    # Git still lists a file whose deletion is not staged.
    if [ -e "$file" ]; then printf '%s\n' "$file"; fi
done | tar -c --format=pax -T - | tar -x -C "$1"
