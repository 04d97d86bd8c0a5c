# Keeps the archives that list_wanted names, and says which of them it lacks. Then reads those, as one archive.
# A name stands for the contents, so an archive gets it only when all has arrived.
: "${pp_scratch_dir-}" # Inputs from the controller, with list_wanted.
lock_for_transfer
make_private "$pp_scratch_dir/archives"
cd "$pp_scratch_dir/archives" || exit
pp_wanted=" $(list_wanted | tr '\n' ' ')"
for pp_name in *; do
    case $pp_wanted in *" $pp_name "*) ;; *) rm -rf "./$pp_name" ;; esac
done
for pp_name in $pp_wanted; do
    [ -f "$pp_name" ] || pp_say "missing $pp_name"
done
pp_say listed
mkdir incoming && cd incoming && unpack_archive && rmdir complete || exit
set -- *
[ ! -f "$1" ] || mv -- "$@" ..
