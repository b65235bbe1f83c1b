"""Host callbacks and user objects."""

from planrunner.hip.kinds import Creates, Flags, Resource, Unsigned
from planrunner.hip.node_params import Callback, entry_point
from planrunner.hip.resources import Graph, NullStream
from planrunner.hip.table import Call

UserObject = Resource("user object")
References = Unsigned("How many references.", default=1)

Call(
    "hipStreamAddCallback",
    "Queue a callback that is told the stream's status. The stream's later work waits for it.",
    stream=NullStream,
    function=entry_point("stream_callback"),
    callback=Callback,
    flags=Unsigned("Must be 0.", default=0),
)
Call(
    "hipLaunchHostFunc",
    "Queue a callback, which can be captured. The stream's later work waits for it.",
    stream=NullStream,
    function=entry_point("host_function"),
    callback=Callback,
)

Call(
    "hipUserObjectCreate",
    "Make an object that runs a callback when its last reference goes.",
    object=Creates(UserObject),
    callback=Callback,
    function=entry_point("host_function"),
    count=References,
    flags=Flags("flag", "hipUserObject", {"no_destructor_sync": 1})(default="no_destructor_sync"),
)
Call(
    "hipUserObjectRetain", "Take references to a user object.", object=UserObject, count=References
)
Call(
    "hipUserObjectRelease", "Drop references to a user object.", object=UserObject, count=References
)
Call(
    "hipGraphRetainUserObject",
    "Give a graph references to a user object: new ones, or with `move`, the plan's.",
    graph=Graph,
    object=UserObject,
    count=References,
    flags=Flags("flag", "hipGraphUserObject", {"move": 1}),
)
Call(
    "hipGraphReleaseUserObject",
    "Drop a graph's references to a user object.",
    graph=Graph,
    object=UserObject,
    count=References,
)
