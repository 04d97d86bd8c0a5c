#!/bin/sh
# Makes a repository of eight commits in a new folder. One of them slows the particles down.
set -eu
folder=${1:?usage: make-commits.sh FOLDER}
mkdir "$folder"
cp "$(dirname "$0")/particles.c" "$(dirname "$0")/particles.yaml" "$folder"
cd "$folder"
git init --quiet --initial-branch=main
git add .
for number in 1 2 3 4 5 6 7 8; do
    echo "/* Edit $number. */" >>particles.c
    [ "$number" != 6 ] || sed -i 's/SUBSTEPS = 2/SUBSTEPS = 8/' particles.c
    git -c user.name=example -c user.email=example@example.invalid commit --quiet --all --message "Edit $number"
done
