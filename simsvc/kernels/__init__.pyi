from .conversions import Conversion as Conversion
from .repairs import Repair as Repair
