# read FILE OFFSET: up to 8 MiB of a log from that byte on, or with a negative offset its last bytes.
[ -e "$pp_job/$1" ] || exit 0
exec <"$pp_job/$1"
case $2 in
    -*) tail -c "${2#-}" ;;
    *) tail -c "+$(($2 + 1))" | head -c 8388608 ;;
esac
