"""How the files of a configuration are named."""

TOFU_SUFFIXES = (".tofu", ".tofu.json")
SUFFIXES = (".tf", ".tf.json", *TOFU_SUFFIXES)
TERRAGRUNT = "terragrunt.hcl"
