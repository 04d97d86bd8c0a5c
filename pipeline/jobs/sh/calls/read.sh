# read FILE OFFSET: a log from that byte on, or with a negative offset its last bytes.
[ -e "$pp_job/$1" ] || exit 0
case $2 in
    -*) tail -c "${2#-}" "$pp_job/$1" ;;
    *) tail -c "+$(($2 + 1))" "$pp_job/$1" ;;
esac
