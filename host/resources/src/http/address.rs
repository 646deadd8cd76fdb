//! Which addresses an origin's name may lead to.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use ipnet::IpNet;

/// What the operator has said of where an origin is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// On the internet.
    Public,
    /// There, on a private network, or on this machine.
    Private,
    /// On this machine.
    Loopback,
}

type Networks = LazyLock<Vec<IpNet>>;

/// The link-local ranges, and the addresses outside them at which clouds hand out a machine's credentials.
static METADATA: Networks = LazyLock::new(|| {
    networks("169.254.0.0/16 fe80::/10 100.100.100.200/32 168.63.129.16/32 fd00:ec2::/32 fd20:ce::254/128")
});

static PRIVATE: Networks = LazyLock::new(|| {
    networks("10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 172.16.0.0/12 192.168.0.0/16 198.18.0.0/15 ::1/128 fc00::/7")
});

/// Unspecified, multicast, reserved, for documentation, or a tunnel to an address that cannot be judged.
static SPECIAL: Networks = LazyLock::new(|| {
    networks(
        "0.0.0.0/8 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
         ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20",
    )
});

fn networks(list: &str) -> Vec<IpNet> {
    list.split_whitespace().map(|network| network.parse().expect("it is a network")).collect()
}

impl Reach {
    pub fn allows(self, address: IpAddr) -> bool {
        let address = match address.to_canonical() {
            // NAT64, which is how a network with only IPv6 reaches the rest.
            IpAddr::V6(v6) if self != Self::Loopback && v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
                Ipv4Addr::from_bits(v6.to_bits() as u32).into()
            }
            other => other,
        };
        let is_in = |networks: &Networks| networks.iter().any(|network| network.contains(&address));
        match self {
            Self::Loopback => address.is_loopback(),
            _ if is_in(&METADATA) => false,
            _ if is_in(&PRIVATE) => self == Self::Private,
            _ => !is_in(&SPECIAL),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Reach::{self, Loopback, Private, Public};

    #[track_caller]
    fn only(expected: &[Reach], addresses: &str) {
        for address in addresses.split_whitespace() {
            let allowed =
                [Public, Private, Loopback].into_iter().filter(|reach| reach.allows(address.parse().unwrap()));
            assert_eq!(allowed.collect::<Vec<_>>(), expected, "{address}");
        }
    }

    #[test]
    fn the_neighbours_of_each_range_are_public() {
        only(&[Public, Private], "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0");
        only(&[Public, Private], "169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0");
        only(&[Public, Private], "198.17.255.255 198.20.0.0 223.255.255.255 2000:: 2001:200:: 2003:: 3ffe::1");
    }

    #[test]
    fn a_private_address_is_only_for_an_origin_that_is_marked_so() {
        only(&[Private], "10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 172.16.0.0 172.31.255.255");
        only(&[Private], "192.168.0.0 192.168.255.255 198.18.0.0 fc00:: fdff::1");
        only(&[Private, Loopback], "127.0.0.1 127.255.255.255 ::1");
    }

    #[test]
    fn no_name_leads_to_a_link_local_multicast_or_reserved_address() {
        only(&[], "169.254.0.0 169.254.169.254 100.100.100.200 168.63.129.16 fd00:ec2::254 fe80::1 fec0::1");
        only(&[], "0.0.0.0 0.1.2.3 192.0.0.192 192.0.2.1 203.0.113.9 224.0.0.1 240.0.0.1 255.255.255.255");
        only(&[], ":: 100::1 2001:db8::1 3fff::1 5f00::1 ff02::1");
    }

    #[test]
    fn an_ipv4_address_inside_an_ipv6_one_is_judged_as_itself_or_refused() {
        only(&[Public, Private], "::ffff:11.0.0.1 64:ff9b::11.0.0.1");
        only(&[Private], "::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b::127.0.0.1");
        only(&[Private, Loopback], "::ffff:127.0.0.1");
        only(&[], "::ffff:169.254.169.254 64:ff9b::169.254.169.254 64:ff9b:1::a00:1");
        only(&[], "::127.0.0.1 ::ffff:0:127.0.0.1 2002:7f00:1:: 2002:a9fe:a9fe:: 2001:0:1:2:3:4:80ff:fffe");
    }
}
