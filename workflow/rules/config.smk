from mglasso.errors import InputError
from mglasso.pipeline import project
from mglasso.pipeline.config import check_config
from mglasso.pipeline.yaml_checks import check_yaml

# False when another workflow uses this one as a module, with its own files and handlers.
STANDALONE = workflow.modifier.is_main_snakefile()
CONFIG_FILE = project.locate("config/config.yaml")

try:
    for file in [CONFIG_FILE, *workflow.configfiles] if STANDALONE else []:
        check_yaml(file)
    workflow.configfile(CONFIG_FILE)
    CONFIG = check_config(config)
except InputError as error:
    raise WorkflowError(str(error)) from None


pathvars:
    downloads="downloads",
