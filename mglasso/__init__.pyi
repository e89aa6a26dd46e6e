from .dataset import Dataset as Dataset
from .errors import InputError as InputError
from .estimation.estimator import FusedGraphicalLasso as FusedGraphicalLasso
from .estimation.estimator import GroupGraphicalLasso as GroupGraphicalLasso
from .estimation.estimator import MultiplicativeGraphicalLasso as MultiplicativeGraphicalLasso
from .estimation.fitting import fit_covariances as fit_covariances
from .estimation.fitting import fit_network as fit_network
from .estimation.settings import FitSettings as FitSettings
from .inference.comparison import Comparison as Comparison
from .inference.comparison import compare_groups as compare_groups
from .inference.scan import scan_gene_sets as scan_gene_sets
from .network import Network as Network
from .simulation.theory import theory_constants as theory_constants
from .solver.functions import fused_graphical_lasso as fused_graphical_lasso
from .solver.functions import group_graphical_lasso as group_graphical_lasso
from .solver.functions import multiplicative_graphical_lasso as multiplicative_graphical_lasso
from .solver.kkt import check_fused_kkt as check_fused_kkt
from .solver.kkt import check_group_kkt as check_group_kkt
from .solver.kkt import check_kkt as check_kkt
from .solver.solution import Solution as Solution
from .sources.formats.anndata import from_anndata as from_anndata
from .sources.gene_sets import read_gmt as read_gmt

__version__: str
