# mirror FOLDER [WORK...]: lists the folder as this machine has it. Then reads the paths to delete, an empty line,
# and an archive of what is new. If work folders are named, the others are removed.
: "${pp_scratch_dir-}" # Inputs from the controller.
lock_for_transfer
make_private "$pp_scratch_dir/$1"
cd "$pp_scratch_dir/$1" || exit
shift
for pp_work in ../work/*; do
    [ $# -gt 0 ] || break
    pp_key=${pp_work##*/}
    case " $* " in
        *" ${pp_key%.stamp} "*) ;;
        *) rm -rf "$pp_work" ;;
    esac
done
find . -type f -exec sha256sum {} + | sed 's/^/sum /'
find . -type f -perm -100 | sed 's/^/executable /'
find . -type d | sed 's/^/folder /'
pp_say listed
while IFS= read -r pp_path && [ -n "$pp_path" ]; do
    rm -rf "./$pp_path" || exit
done
unpack_archive
