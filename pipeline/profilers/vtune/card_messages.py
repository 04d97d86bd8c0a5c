"""Messages of a Xeon Phi's login, of MPSS and of the sampling driver's scripts."""

from pipeline.profilers.messages.message import Message, Role

LOAD_DRIVER = "Add `setup: {{driver: if-needed}}`"
RESTART = "Add `setup: {{restart-mpss: if-needed}}`, or have root run `service mpss restart`."

MESSAGES = (
    Message(
        "Could not resolve hostname ([0-9]+)[(]mic[0-9]+[)]",
        "The label of card {0} was used as a host name.",
        "Write `target: mic-native:{0}`, and take any -target-system out of `profiler-args`.",
    ),
    Message(
        "Permission denied [(]publickey",
        "Key login to the card failed.",
        "Have root run `micctrl --sshkeys=USER` on the host, then check that `ssh mic0 true` asks for nothing.",
        Role.CLUE,
    ),
    Message(
        "Host key verification failed",
        "The host's ssh does not know the card's host key, or the key has changed.",
        "Run `ssh mic0 true` on the host, and check the key that it shows.",
        Role.CLUE,
    ),
    Message(
        "no matching (host key type|key exchange method) found",
        "The host's ssh accepts no {0} that the card's old server offers.",
        "Allow the offered one for the card in ~/.ssh/config on the host, as in `HostKeyAlgorithms +ssh-rsa` "
        "with `PubkeyAcceptedKeyTypes +ssh-rsa`.",
        Role.CLUE,
    ),
    Message(
        "ssh: (connect to host|Could not resolve hostname) ([^ :]*mic[0-9]+)",
        "The host can't reach {1} over ssh.",
        "See whether `micctrl --status` lists the card as online. " + RESTART,
        Role.CLUE,
    ),
    Message(
        "pmi_proxy: (No such file or directory|not found|command not found)",
        "The MPI runtime is missing on the card.",
        "Copy the card's build of pmi_proxy, from Intel MPI's mic/bin, to the path that the message names.",
    ),
    Message("Timeout booting MIC", "A card did not boot in time.", "Look at `micctrl --status` and /var/log/mpssd."),
    Message("mpss is stopped", "The mpss service is stopped, so no card is online.", RESTART, Role.CLUE),
    Message(
        "mic([0-9]+): (ready|no response|boot failed|shutdown|lost|reset failed)",
        'Card {0} is not online: its state is "{1}".',
        RESTART,
        Role.CLUE,
    ),
    Message(
        "sep[0-9_]* driver is not loaded",
        "The sampling driver is not loaded.",
        LOAD_DRIVER + ".",
        Role.CLUE,
        driver=True,
    ),
)
