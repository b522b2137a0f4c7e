"""An input type. Random text is never an IBAN, so this makes one from an account number."""

from invar_core import hookimpl
from invar_python import InputType
from invar_python.inputs import Builder, Field, Record, Scalar


class GermanIban(Builder):
    def __call__(self, account):
        return f"DE{98 - (account * 10**6 + 131400) % 97:02}{account:018}"

    def source(self, renderer, account):
        return renderer.literal(self(account))

    def parts_of(self, value):
        return (int(value[4:]),)


def iban_shape(annotation, scope):
    if getattr(annotation, "__name__", "") != "Iban":
        return None
    return Record((Field("account", Scalar(int, 0, 10**18 - 1)),), factory=GermanIban(), is_transparent=False)


@hookimpl
def invar_input_types():
    yield InputType(name="iban", summary="IBANs with the right check digits.", shape=iban_shape, modules=("bank",))
