"""The formats of the elements of arrays and textures."""

from planrunner.hip.kinds import Enum, Int, Struct, Unsigned

ChannelKind = Enum(
    "channel kind", "hipChannelFormatKind", {"signed": 0, "unsigned": 1, "float": 2, "none": 3}
)
Bits = Int("Bits in this channel.", default=0)
ChannelFormat = Struct("hipChannelFormatDesc", x=Bits, y=Bits, z=Bits, w=Bits, f=ChannelKind)(
    "The bits of each channel and their kind, as in `{x: 32, f: float}`."
)
ArrayFormat = Enum(
    "format",
    "HIP_AD_FORMAT_",
    {
        "unsigned_int8": 1,
        "unsigned_int16": 2,
        "unsigned_int32": 3,
        "signed_int8": 8,
        "signed_int16": 9,
        "signed_int32": 10,
        "half": 16,
        "float": 32,
    },
    cuda_prefixes="CU_AD_FORMAT_",
)(default="float")
CHANNEL_BYTES = {
    "unsigned_int8": 1,
    "unsigned_int16": 2,
    "unsigned_int32": 4,
    "signed_int8": 1,
    "signed_int16": 2,
    "signed_int32": 4,
    "half": 2,
    "float": 4,
}
Channels = Unsigned("1, 2 or 4.", default=1)
