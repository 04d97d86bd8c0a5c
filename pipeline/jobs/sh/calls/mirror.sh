# Lists the experiment's files as this machine has them. Then reads the paths to delete, an empty line,
# and an archive of what is new. The arguments are the work folders to keep.
lock_for_transfer
make_private "$pp_site/files"
cd "$pp_site/files" || exit
for pp_work in ../work/*; do
    pp_key=${pp_work##*/}
    case " $* " in
        *" ${pp_key%.stamp} "*) ;;
        *) rm -rf "$pp_work" ;;
    esac
done
find . -type f -exec sha256sum {} +
find . -type f -perm -100 | sed 's/^/executable  /'
find . -type d | sed 's/^/folder  /'
pp_say listed
while IFS= read -r pp_path && [ -n "$pp_path" ]; do
    rm -rf "./$pp_path" || exit
done
unpack_archive
