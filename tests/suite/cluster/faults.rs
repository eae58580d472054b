//! Members and servers that die, freeze and lose their network.
