# The demo agent's one setting.
# With `false`, a customer who is verified for one order stays verified for any other.
verify_each_order: false
