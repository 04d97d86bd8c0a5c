probe_profiler() {
    :
}

prepare_profiler() {
    :
}

profile_program() {
    hold_program
    release_program
}
