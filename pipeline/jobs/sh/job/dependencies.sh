# What a case may depend on, beside the files that it names.
