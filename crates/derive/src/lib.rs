//! `#[derive(Key)]`. Use it through the `quern` crate.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Fields, parse_macro_input, parse_quote};

/// Makes a struct or enum a key, ordered as `#[derive(Ord)]` would order it: field by field, and
/// variants by their discriminant, which is their order unless they are given one.
///
/// Every field must be a key, and the type must be `Debug`, so that an error can name a key.
#[proc_macro_derive(Key)]
pub fn derive_key(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(mut input: DeriveInput) -> syn::Result<TokenStream> {
    let (encode, decode) = match &input.data {
        Data::Struct(data) => {
            let Layout { pattern, encode, decode } = Layout::of(&quote!(Self), &data.fields);
            (quote!(let #pattern = self; #encode), quote!(::core::result::Result::Ok(#decode)))
        }
        Data::Enum(data) => expand_enum(data),
        Data::Union(_) => return Err(syn::Error::new_spanned(&input.ident, "a union cannot be a key")),
    };
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::quern::key::Key));
    }
    let name = &input.ident;
    let (parameters, arguments, conditions) = input.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables)]
        impl #parameters ::quern::key::AsKey for #name #arguments #conditions {
            type Key = Self;

            #[inline]
            fn encode(&self, out: &mut ::std::vec::Vec<u8>, position: ::quern::key::Position) {
                #encode
            }
        }

        #[automatically_derived]
        #[allow(unused_variables)]
        impl #parameters ::quern::key::Key for #name #arguments #conditions {
            fn decode(
                input: &mut ::quern::key::KeyReader<'_>,
                position: ::quern::key::Position,
            ) -> ::quern::Result<Self> {
                #decode
            }
        }
    })
}

fn expand_enum(data: &syn::DataEnum) -> (TokenStream, TokenStream) {
    let numbered = data.variants.iter().any(|variant| variant.discriminant.is_some());
    let tag_type = if numbered || data.variants.len() > 256 { quote!(i128) } else { quote!(u8) };
    let inner = quote!(::quern::key::Position::Inner);
    let (mut encode_arms, mut decode_arms) = (Vec::new(), Vec::new());
    let (mut base, mut steps) = (quote!(0), 0usize);
    for variant in &data.variants {
        if let Some((_, discriminant)) = &variant.discriminant {
            (base, steps) = (quote!(#discriminant), 0);
        }
        let tag = quote!(((#base) as #tag_type + #steps as #tag_type));
        steps += 1;
        let name = &variant.ident;
        let Layout { pattern, encode, decode } = Layout::of(&quote!(Self::#name), &variant.fields);
        encode_arms.push(quote!(#pattern => { ::quern::key::AsKey::encode(&#tag, out, #inner); #encode }));
        decode_arms.push(quote!(tag if tag == #tag => ::core::result::Result::Ok(#decode)));
    }
    let decode = quote! {
        match <#tag_type as ::quern::key::Key>::decode(input, #inner)? {
            #(#decode_arms,)*
            _ => ::core::result::Result::Err(::quern::key::KeyReader::damaged()),
        }
    };
    (quote!(match self { #(#encode_arms)* }), decode)
}

/// The code for one struct or variant.
struct Layout {
    pattern: TokenStream,
    encode: TokenStream,
    decode: TokenStream,
}

impl Layout {
    fn of(path: &TokenStream, fields: &Fields) -> Self {
        let members: Vec<_> = fields.members().collect();
        let bindings: Vec<_> = (0..fields.len()).map(|index| format_ident!("field_{index}")).collect();
        let positions: Vec<_> =
            (1..=fields.len())
                .map(|nth| {
                    if nth == fields.len() { quote!(position) } else { quote!(::quern::key::Position::Inner) }
                })
                .collect();
        Self {
            pattern: quote!(#path { #(#members: #bindings),* }),
            encode: quote!(#(::quern::key::AsKey::encode(#bindings, out, #positions);)*),
            decode: quote!(#path { #(#members: ::quern::key::Key::decode(input, #positions)?),* }),
        }
    }
}
