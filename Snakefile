# Snakemake merges a `configfile:` into the user's config, so the example is loaded only when there is none.
if "datasets" not in config and not workflow.overwrite_configfiles:

    configfile: "config/config.yaml"


include: "workflow/Snakefile"


# An included file cannot set the default target.
rule default:
    default_target: True
    input:
        rules.all.input,
