// Preloaded into the conformance suite and the reference servers, which would listen on every interface.
// It hooks an internal method because naming a host in listen() makes the bind asynchronous, and some scenarios read
// the address at once.
import { Server } from "node:net";

type Bind = (address: string | null, port: number, family: number, ...rest: unknown[]) => void;
const internals = Server.prototype as unknown as { _listen2?: Bind };
const bind = internals._listen2;
if (!bind) throw new Error("this version of Node cannot be kept to loopback");

internals._listen2 = function (this: Server, address, port, family, ...rest): void {
  if (!address && port >= 0) bind.call(this, "127.0.0.1", port, 4, ...rest);
  else bind.call(this, address, port, family, ...rest);
};
