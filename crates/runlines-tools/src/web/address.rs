//! Which addresses a model may reach.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::LazyLock;

use ipnet::IpNet;
use url::{Host, Url};

pub(super) const ALLOW_VARIABLE: &str = "RUNLINES_FETCH_ALLOW";

/// Ranges that are not on the public internet. Of IPv6, only 2000::/3 is considered at all.
const RESERVED: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 \
    172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 \
    198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 168.63.129.16/32 \
    2001::/23 2001:db8::/32 3fff::/20";

static RESERVED_RANGES: LazyLock<Vec<IpNet>> =
    LazyLock::new(|| RESERVED.split(' ').filter_map(|range| range.parse().ok()).collect());

fn is_public(address: IpAddr) -> bool {
    let is_reserved = || RESERVED_RANGES.iter().any(|range| range.contains(&address));
    let IpAddr::V6(v6) = address else { return !is_reserved() };
    let joined = |high, low| IpAddr::V4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match v6.segments() {
        // IPv4-mapped, NAT64 and 6to4 lead to the IPv4 address that they contain.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => is_public(joined(high, low)),
        // So does ISATAP, under any prefix.
        [.., 0 | 0x200, 0x5efe, high, low] if !is_public(joined(high, low)) => false,
        [first, ..] => (0x2000..0x4000).contains(&first) && !is_reserved(),
    }
}

enum Allowed {
    Range(IpNet),
    Host(Host, Option<u16>),
}

/// Public addresses, and what the user's allow-list adds.
pub(super) struct Rules(Vec<Allowed>);

impl Rules {
    pub(super) fn new(allow_list: &str) -> Result<Self, String> {
        let entries = allow_list.split([',', ';', ' ', '\t', '\r', '\n']).filter(|e| !e.is_empty());
        let read = |entry| {
            Allowed::read(entry).ok_or_else(|| {
                format!(
                    "{ALLOW_VARIABLE} contains `{entry}`; expected a host, host:port, an address, \
                     or a range such as 10.0.0.0/8"
                )
            })
        };
        entries.map(read).collect::<Result<_, _>>().map(Self)
    }

    /// Whether `url`, whose host stands for `address`, may be fetched.
    pub(super) fn permit(&self, url: &Url, address: SocketAddr) -> bool {
        let ip = address.ip().to_canonical();
        let is_host = |host: &Host| match host {
            Host::Domain(name) => url.domain() == Some(name),
            Host::Ipv4(listed) => ip == *listed,
            Host::Ipv6(listed) => ip == listed.to_canonical(),
        };
        is_public(ip)
            || self.0.iter().any(|allowed| match allowed {
                Allowed::Range(range) => range.contains(&ip),
                Allowed::Host(host, port) => {
                    is_host(host) && port.is_none_or(|port| port == address.port())
                }
            })
    }
}

impl Allowed {
    fn read(entry: &str) -> Option<Self> {
        if let Ok(range) = entry.parse() {
            return Some(Self::Range(range));
        }
        if let Ok(address) = entry.parse::<Ipv6Addr>() {
            return Some(Self::Host(Host::Ipv6(address), None));
        }
        let (host, port) = match entry.rsplit_once(':').filter(|_| !entry.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None => (entry, None),
        };
        Some(Self::Host(Host::parse(host).ok().filter(|_| !host.contains('*'))?, port))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permits(list: &str, url: &str, address: &str) -> bool {
        Rules::new(list).unwrap().permit(&url.parse().unwrap(), address.parse().unwrap())
    }

    #[test]
    fn only_public_addresses_are_public() {
        assert_eq!(RESERVED_RANGES.len(), RESERVED.split(' ').count());
        let refused = "0.0.0.0 10.1.2.3 100.64.0.1 100.127.255.255 127.0.0.1 169.254.1.1 \
            172.16.0.1 172.31.255.255 192.0.0.8 192.168.1.1 198.19.0.1 224.0.0.1 240.0.0.1 \
            255.255.255.255 :: ::1 fc00::1 fdff::1 fe80::1 fec0::1 ff02::1 100::1 2001:db8::1";
        for address in refused.split(' ') {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        let public = "1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.20.0.0 \
            223.255.255.255 2606:4700::1111 2001:4860::8888";
        for address in public.split(' ') {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn an_address_inside_another_is_judged_as_itself() {
        let judge = |form: &str, inner| is_public(form.replace('X', inner).parse().unwrap());
        for form in ["::ffff:X", "64:ff9b::X", "2002:X::1", "2606::5efe:X", "2606::200:5efe:X"] {
            assert!(judge(form, "101:101"), "{form}");
            assert!(!judge(form, "7f00:1") && !judge(form, "a9fe:101"), "{form}");
        }
        for unused in ["::X", "::ffff:0:X", "64:ff9b:1::X", "2001:0:X::1"] {
            assert!(!judge(unused, "7f00:1") && !judge(unused, "101:101"), "{unused}");
        }
    }

    #[test]
    fn the_allow_list_opens_only_what_it_names() {
        let list = "Wiki.Internal, 10.1.0.0/16 127.0.0.1:8000,[::1]:80;fd00::1";
        assert!(permits(list, "http://wiki.internal/", "192.168.0.9:80"));
        assert!(!permits(list, "http://wiki.internal.test/", "192.168.0.9:80"));
        assert!(permits(list, "http://a.test/", "10.1.9.9:80"));
        assert!(!permits(list, "http://a.test/", "10.2.0.1:80"));
        assert!(permits(list, "http://a.test:8000/", "[::ffff:127.0.0.1]:8000"));
        assert!(!permits(list, "http://a.test:8001/", "127.0.0.1:8001"));
        assert!(permits(list, "http://a.test/", "[::1]:80"));
        assert!(permits(list, "http://a.test/", "[fd00::1]:80"));
        for bad in ["10.0.0.0/99", "*.internal", "http://wiki", "wiki:port"] {
            assert!(Rules::new(bad).is_err_and(|why| why.contains(bad)), "{bad}");
        }
    }
}
